"""`ctcc --explore`: one program, built from its sources by one command."""
