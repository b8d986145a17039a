"""A skill's frontmatter, read as Go's yaml.v3 reads it."""
