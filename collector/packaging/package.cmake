# What `cmake --install` adds to the program and the header, and `cpack`, which makes a .deb of it all.
include(GNUInstallDirs)

set(here ${CMAKE_CURRENT_LIST_DIR})
install(FILES ${here}/rtscope.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${here}/completion.bash DESTINATION share/bash-completion/completions RENAME rtscope)
install(FILES ${here}/completion.zsh DESTINATION share/zsh/vendor-completions RENAME _rtscope)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(FILES ${here}/alerts.yaml ${here}/daemonset.yaml ${here}/dashboard.json DESTINATION share/rtscope)
# An install by root leaves these two as root's, and the owner of the build could not write them again.
install(CODE "file(REMOVE \"${PROJECT_BINARY_DIR}/rtscope.service\"
                          \"${PROJECT_BINARY_DIR}/install_manifest.txt\")")
# The unit names the program by its full path, and the prefix is known only when it is installed.
install(CODE "get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}/\" ABSOLUTE)
              get_filename_component(RTSCOPE_BINDIR \"${CMAKE_INSTALL_BINDIR}\" ABSOLUTE BASE_DIR \"\${prefix}\")
              if(CMAKE_INSTALL_PREFIX MATCHES /_CPack_Packages/)
                set(RTSCOPE_BINDIR /usr/bin)
              endif()
              configure_file(\"${here}/rtscope.service.in\" \"${PROJECT_BINARY_DIR}/rtscope.service\" @ONLY)")
install(FILES ${PROJECT_BINARY_DIR}/rtscope.service DESTINATION lib/systemd/system)
install(PROGRAMS ${here}/generator.sh DESTINATION lib/systemd/system-generators RENAME rtscope-generator)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The rtscope authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "GC and timing reports for any running process, through BPF")
set(CPACK_PACKAGE_DESCRIPTION "Measures stock runtimes with no flag, agent or rebuild.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libmicrohttpd12) # loaded at run time
set(CPACK_DEBIAN_PACKAGE_SUGGESTS systemtap-sdt-dev)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${here}/deb/postinst ${here}/deb/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
