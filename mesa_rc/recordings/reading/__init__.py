"""From what trackers write to a `Recording`. Nothing is ever unpickled."""
