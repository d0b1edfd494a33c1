// Package shipping tests what is shipped beside the code: the release archives,
// the container and deployment files, and the GitHub action.
package shipping
