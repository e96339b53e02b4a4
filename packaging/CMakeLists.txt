# What is installed beside the programs. The component `agent` is all that a compute node needs.
find_program(PYTHON python3 REQUIRED)
set(manual ${CMAKE_CURRENT_BINARY_DIR}/manual)
add_custom_command(
  OUTPUT ${manual}/man1/jobfit.1
  COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/manual $<TARGET_FILE:jobfit> $<TARGET_FILE:jobfit-agent> ${manual}
  DEPENDS jobfit jobfit-agent manual/__main__.py manual/completions.py manual/helps.py manual/pages.py
  COMMENT "Writing the man pages and completions"
  VERBATIM)
add_custom_target(manual ALL DEPENDS ${manual}/man1/jobfit.1)

set(data ${CMAKE_INSTALL_DATADIR})
set(units lib/systemd/system)

install(DIRECTORY ${manual}/man1 TYPE MAN)
install(FILES ${manual}/bash/jobfit DESTINATION ${data}/bash-completion/completions)
install(FILES ${manual}/zsh/_jobfit DESTINATION ${data}/zsh/site-functions)
install(FILES systemd/jobfit-server.service DESTINATION ${units})
install(FILES config/config.toml slurm/cli_filter.lua DESTINATION ${data}/jobfit)
install(DIRECTORY grafana kubernetes DESTINATION ${data}/jobfit USE_SOURCE_PERMISSIONS)
install(FILES ../README.md TYPE DOC)
install(DIRECTORY ../docs ../examples TYPE DOC PATTERN "record*" EXCLUDE)

install(DIRECTORY ${manual}/man8 TYPE MAN COMPONENT agent)
install(FILES ${manual}/bash/jobfit-agent DESTINATION ${data}/bash-completion/completions COMPONENT agent)
install(FILES ${manual}/zsh/_jobfit-agent DESTINATION ${data}/zsh/site-functions COMPONENT agent)
install(FILES systemd/jobfit-agent.service DESTINATION ${units} COMPONENT agent)
install(FILES config/agent.toml DESTINATION ${data}/jobfit COMPONENT agent)
