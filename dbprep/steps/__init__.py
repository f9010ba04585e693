"""The steps, one folder per family. The modules beside the folders hold what families share."""
