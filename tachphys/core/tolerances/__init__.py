"""Every tolerance of the engine, by name and with its reason. There is a module for each part of a step."""
