"""They see constraints and energies, and decide in which order and how often each is visited."""
