"""What limits the motion of nodes. Each kind says how it is prepared, warm started, solved and finished."""
