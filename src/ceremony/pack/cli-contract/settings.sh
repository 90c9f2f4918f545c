# The command line that starts the program, from the project's folder.
COMMAND=
