"""The loop vectorizer: shapes, legality, plan, cost and emission."""
