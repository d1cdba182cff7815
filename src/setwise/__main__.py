from setwise.cli.main import run

run()
