from dbprep.cli import main

main(prog_name="dbprep")
