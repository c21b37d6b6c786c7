# Imported targets for the libraries that have no CMake package. The installed package includes
# this file too, so that it finds them in the consumer's environment.

# The shared libarchive would bring in libxml2, ICU and LZO, for formats that are not read. liblzma
# comes with it, but with no link of the plain name.
set(launchgate_file_of_archive libarchive.a)
set(launchgate_file_of_lzma liblzma.so.5)
foreach(launchgate_lib IN ITEMS archive bz2 elf lz4 lzma z zstd)
  if(NOT TARGET launchgate::${launchgate_lib})
    find_library(LAUNCHGATE_${launchgate_lib}_LIBRARY REQUIRED
                 NAMES ${launchgate_file_of_${launchgate_lib}} ${launchgate_lib})
    add_library(launchgate::${launchgate_lib} UNKNOWN IMPORTED)
    set_target_properties(launchgate::${launchgate_lib} PROPERTIES
      IMPORTED_LOCATION ${LAUNCHGATE_${launchgate_lib}_LIBRARY})
  endif()
endforeach()
set_target_properties(launchgate::archive PROPERTIES INTERFACE_LINK_LIBRARIES
  "launchgate::bz2;launchgate::lz4;launchgate::lzma;launchgate::z;launchgate::zstd;OpenSSL::Crypto")
