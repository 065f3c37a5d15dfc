from spbench.cli.main import main

main(prog_name="spbench")
