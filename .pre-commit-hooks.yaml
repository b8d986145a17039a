- id: reconciler-lint
  name: reconciler lint
  description: Find the skills, instruction files and MCP servers that Coder Agents would drop.
  entry: reconciler lint
  language: python
  # The verdict on one file depends on the others, and on links and deletions, which pre-commit does not pass on.
  always_run: true
  pass_filenames: false
