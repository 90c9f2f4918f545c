COMMAND='echo latest'
