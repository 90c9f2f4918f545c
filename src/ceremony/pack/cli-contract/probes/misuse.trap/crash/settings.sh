COMMAND='echo Traceback >&2; false'
