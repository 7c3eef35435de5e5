# What is installed, and the source tarball. No installed file holds the prefix, so it can be chosen
# as late as `cmake --install`, and the tree can be moved afterwards.
include(GNUInstallDirs)

# The executables find each other side by side, as in the build folder. bin/ gets relative links.
set(private_folder ${CMAKE_INSTALL_LIBEXECDIR}/misscope)
foreach(program misscope misscope-valgrind misscope-recorder)
  if(NOT TARGET ${program})
    continue()
  endif()
  install(TARGETS ${program} DESTINATION ${private_folder})
  if(NOT program STREQUAL "misscope-recorder")
    install(CODE "
      include([[${CMAKE_CURRENT_LIST_DIR}/install_link.cmake]])
      install_link(${program} [[${private_folder}]] [[${CMAKE_INSTALL_BINDIR}]])")
  endif()
endforeach()
install(TARGETS misscope-jvm DESTINATION ${private_folder})

# misscope writes its own man pages, so a cross build has none.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT man1/misscope.1
    COMMAND ${CMAKE_COMMAND} -E rm -rf man1
    COMMAND ${CMAKE_COMMAND} -E make_directory man1
    COMMAND misscope man-pages man1
    DEPENDS misscope)
  add_custom_target(man-pages ALL DEPENDS man1/misscope.1)
  install(DIRECTORY ${CMAKE_BINARY_DIR}/man1 TYPE MAN)
endif()

# bash loads a command's completion by the command's name.
foreach(program misscope misscope-valgrind)
  install(FILES data/completion/misscope.bash RENAME ${program}
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endforeach()
install(FILES data/completion/_misscope DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(DIRECTORY data/cpu-models DESTINATION ${CMAKE_INSTALL_DATADIR}/misscope)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

install(FILES include/misscope.h TYPE INCLUDE)
file(RELATIVE_PATH include_from_pc
  ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/misscope.pc.in misscope.pc @ONLY)
install(FILES ${CMAKE_BINARY_DIR}/misscope.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)

set(tarball ${CMAKE_BINARY_DIR}/misscope-${PROJECT_VERSION}.tar.gz)
add_custom_target(dist
  COMMAND git archive --prefix=misscope-${PROJECT_VERSION}/ --output=${tarball} HEAD
  WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
  COMMENT "Writing ${tarball} from the last commit"
  VERBATIM)
