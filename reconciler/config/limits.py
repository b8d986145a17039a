"""What a configuration may cost to read. The file may come from a pull request."""

MIB = 1024 * 1024

FILE_BYTES = 8 * MIB
NESTING = 64
VALUES = 500_000  # in one YAML file, with aliases expanded
CHARACTERS = 32 * MIB  # likewise
BASELINES = 32  # under one block, with those that they extend
RULES = 200
EXPRESSION = 4000  # characters
TEMPLATE_OUTPUT = 2 * MIB
TEMPLATE_SECONDS = 2  # also for each rule, over all its objects
TEMPLATE_MEMORY = 128 * MIB
