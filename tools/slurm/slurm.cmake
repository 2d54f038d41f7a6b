# The program lies beside bobbind, which it may have to start. Its links have a folder of their own,
# so that they never hide a real Slurm's commands from someone who has not asked for that.
bobbin_library(slurm tools_cli)
bobbin_program(bobbin-slurm slurm/main.cc tools_slurm)

set(links ${PROJECT_BINARY_DIR}/libexec/bobbin/slurm)
set(installed_links ${CMAKE_INSTALL_LIBEXECDIR}/bobbin/slurm)
file(RELATIVE_PATH installed_program
  ${CMAKE_INSTALL_FULL_LIBEXECDIR}/bobbin/slurm ${CMAKE_INSTALL_FULL_BINDIR}/bobbin-slurm)
file(MAKE_DIRECTORY ${links} ${CMAKE_CURRENT_BINARY_DIR}/slurm-links)
foreach(command sbatch srun squeue sacct scancel scontrol)
  file(CREATE_LINK ../../../bin/bobbin-slurm ${links}/${command} SYMBOLIC)
  file(CREATE_LINK ${installed_program} ${CMAKE_CURRENT_BINARY_DIR}/slurm-links/${command} SYMBOLIC)
endforeach()
install(TARGETS bobbin-slurm COMPONENT programs)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/slurm-links/ DESTINATION ${installed_links}
  COMPONENT programs)
install(FILES slurm/nextflow.config DESTINATION ${CMAKE_INSTALL_DATADIR}/bobbin COMPONENT programs)
