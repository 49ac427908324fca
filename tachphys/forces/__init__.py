"""What pushes nodes: a module for each kind of element, and one for each material."""
