"""What a configuration may cost to read. The file may come from a pull request. The YAML reader has its own."""

MIB = 1024 * 1024

FILE_BYTES = 8 * MIB
BASELINES = 32  # under one block, with those that they extend
RULES = 200
EXPRESSION = 4000  # characters
TEMPLATE_NESTING = 64
TEMPLATE_OUTPUT = 2 * MIB
TEMPLATE_SECONDS = 2  # also for each rule, over all its objects
TEMPLATE_MEMORY = 128 * MIB
