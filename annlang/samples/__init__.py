"""What a study's design says before anything is learnt: who is related, what mirrors the classes, which is positive."""
