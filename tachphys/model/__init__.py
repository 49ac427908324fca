"""What a scene becomes on the host: bodies with meshes and masses, and the records read back from the device."""
