from probvaa.cli import main

main(prog_name="probvaa")
