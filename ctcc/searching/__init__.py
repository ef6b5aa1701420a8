"""What the tuners share: budgets, recording, summaries, and what they ask of programs and compilers."""
