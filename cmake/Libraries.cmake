# Imported targets for the libraries that have no CMake package. The installed package includes
# this file too, so that it finds them in the consumer's environment.

foreach(launchgate_lib IN ITEMS archive bz2 elf lz4 lzma z zstd)
  if(NOT TARGET launchgate::${launchgate_lib})
    # The shared libarchive would bring in libxml2, ICU and LZO, for formats that are not read.
    string(REPLACE archive libarchive.a launchgate_file ${launchgate_lib})
    find_library(LAUNCHGATE_${launchgate_lib}_LIBRARY ${launchgate_file} REQUIRED)
    add_library(launchgate::${launchgate_lib} UNKNOWN IMPORTED)
    set_target_properties(launchgate::${launchgate_lib} PROPERTIES
      IMPORTED_LOCATION ${LAUNCHGATE_${launchgate_lib}_LIBRARY})
  endif()
endforeach()
set_target_properties(launchgate::archive PROPERTIES INTERFACE_LINK_LIBRARIES
  "launchgate::bz2;launchgate::lz4;launchgate::lzma;launchgate::z;launchgate::zstd;OpenSSL::Crypto")
