steps: [impute, standardize, one_hot]
