"""What would a sync do, and what did it?"""
