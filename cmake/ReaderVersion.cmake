# cmake -DOUTPUT=FILE "-DSOURCES=A;B" -P ReaderVersion.cmake writes a source file that defines
# kReaderVersion as a hash of the sources. The layer cache's keys hold that hash, so that no change
# to a reader can meet an entry from before the change.

foreach(source IN LISTS SOURCES)
  file(SHA256 ${source} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 version "${hashes}")
file(WRITE ${OUTPUT}
     "namespace launchgate {\nextern const char* const kReaderVersion = \"${version}\";\n}\n")
