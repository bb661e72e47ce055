from pytest_verifier.cli import main

main(prog_name="pytest-verifier")
