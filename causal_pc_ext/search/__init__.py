"""The PC search: skeleton, collider evidence and orientation."""
