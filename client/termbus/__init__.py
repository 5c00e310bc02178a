"""Run commands and terminals through termbus."""
