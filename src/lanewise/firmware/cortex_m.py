from lanewise.optimizer import optimize


def tune_loops(function, mve):
    optimize(function)
