"""What a new chat is told, part by part."""
