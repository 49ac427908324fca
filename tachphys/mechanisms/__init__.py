"""Joints, solved directly. docs/architecture.md has the outline.

A *mechanism* is a set of rigid bodies, its *links*, that joints and couplings connect. Most of its joints make a tree,
whose *freedoms* are the ways in which each link moves on its parent. All else is a *row*: the closure of a loop, a
coupling, a limit, dry friction or a motor. A row acts on a *coordinate*, a weighted sum of joints' relative motions.
"""
