"""What each op means, and the constant folder and interpreter that follow from it."""
