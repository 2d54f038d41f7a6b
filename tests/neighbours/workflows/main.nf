process square {
    array 4
    input: val n
    output: stdout
    script: "echo \$(($n * $n))"
}

process sized {
    tag 's 2'
    cpus 2
    memory '300 MB'
    time '49h'
    queue 'short'
    output: stdout
    script: 'echo grant $BOBBIN_CORES $BOBBIN_MEMORY_MB'
}

process hungry {
    memory { task.attempt == 1 ? '50 MB' : '400 MB' }
    errorStrategy { task.exitStatus == 137 ? 'retry' : 'terminate' }
    output: stdout
    script: '''python3 -c "import time; held = b'x' * (200 << 20); time.sleep(999 if $BOBBIN_MEMORY_MB < 200 else 0)"
               echo memory $BOBBIN_MEMORY_MB'''
}

process slow {
    time { task.attempt == 1 ? '35s' : '1h' }
    errorStrategy { task.exitStatus == 140 ? 'retry' : 'terminate' }
    output: stdout
    script: "[ ${task.attempt} = 2 ] || sleep 999; echo attempt ${task.attempt}"
}

process broken {
    script: 'echo why >&2; exit 3'
}

process endless {
    script: "echo \$\$ >'$launchDir/endless.pid'; exec sleep 999"
}

workflow {
    square(Channel.of(1..4)).map { it.trim() as Integer }.sum().view { "sum $it" }
    sized().mix(hungry(), slow()).view()
}

workflow failing { broken() }

workflow waiting { endless() }
