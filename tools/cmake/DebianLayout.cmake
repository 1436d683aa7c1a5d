# CPack runs this on the tree that it is about to pack. Debian compresses man pages, and its zsh
# looks for packages' completion in a folder of its own.
set(share "${CPACK_TEMPORARY_DIRECTORY}/usr/share")
if(CPACK_GENERATOR STREQUAL DEB AND EXISTS "${share}/zsh")
  file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
  execute_process(COMMAND gzip -9 --no-name --recursive "${share}/man" COMMAND_ERROR_IS_FATAL ANY)
endif()
