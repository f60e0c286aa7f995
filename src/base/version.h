/* A version's three macros as one string. */
#ifndef H5READER_BASE_VERSION_H
#define H5READER_BASE_VERSION_H

#define TEXT_OF(number) #number
#define VERSION_TEXT(major, minor, release) TEXT_OF(major) "." TEXT_OF(minor) "." TEXT_OF(release)

#endif
