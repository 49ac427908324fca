"""Scenes whose outcome is known from a closed form or a published result, for `tachphys validate` and the tests."""
