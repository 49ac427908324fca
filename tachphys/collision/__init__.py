"""Collision detection: the broad phase pairs nearby proxies, and the narrow phase makes their contact manifolds."""
