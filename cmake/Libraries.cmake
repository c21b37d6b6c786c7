# Imported targets for the libraries that have no CMake package. The installed package includes
# this file too, so that it finds them in the consumer's environment.

foreach(launchgate_lib IN ITEMS elf lz4 zstd)
  if(NOT TARGET launchgate::${launchgate_lib})
    find_library(LAUNCHGATE_${launchgate_lib}_LIBRARY ${launchgate_lib} REQUIRED)
    add_library(launchgate::${launchgate_lib} UNKNOWN IMPORTED)
    set_target_properties(launchgate::${launchgate_lib} PROPERTIES
      IMPORTED_LOCATION ${LAUNCHGATE_${launchgate_lib}_LIBRARY})
  endif()
endforeach()
