# CPack runs this on the tree that it is about to pack, whose folders have the builder's umask.
execute_process(COMMAND chmod -R u+w,go+rX,go-w "${CPACK_TEMPORARY_DIRECTORY}"
  COMMAND_ERROR_IS_FATAL ANY)
