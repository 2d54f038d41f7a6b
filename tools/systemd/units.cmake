# The units name the programs' folder, which `cmake --install --prefix` may choose at the last moment.
# systemd looks for users' units below share/, which also holds for the prefix ~/.local.
install(CODE "
  set(bindir [[${CMAKE_INSTALL_BINDIR}]])
  get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}\" ABSOLUTE)
  cmake_path(ABSOLUTE_PATH bindir BASE_DIRECTORY \"\${prefix}\")
  foreach(kind system user)
    configure_file(\"${CMAKE_CURRENT_LIST_DIR}/\${kind}/bobbin.service\"
      \"${PROJECT_BINARY_DIR}/units/\${kind}/bobbin.service\" @ONLY)
  endforeach()" COMPONENT programs)
install(FILES ${PROJECT_BINARY_DIR}/units/system/bobbin.service
  DESTINATION lib/systemd/system COMPONENT programs)
install(FILES ${PROJECT_BINARY_DIR}/units/user/bobbin.service
  DESTINATION ${CMAKE_INSTALL_DATADIR}/systemd/user COMPONENT programs)
