"""The trainer's verbs. Each imports torch only when it runs."""
