from dbprep.cli import as_process

as_process()
