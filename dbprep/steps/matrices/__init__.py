"""Steps that multiply columns by a matrix, and that change between dense and sparse columns."""
