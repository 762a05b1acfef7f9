"""Help with writing studies: colours, completion, hover and the language server."""
