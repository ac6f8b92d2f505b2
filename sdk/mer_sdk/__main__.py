"""`python -m mer_sdk` is the `mer` command."""

from mer_sdk.cli import main

main()
