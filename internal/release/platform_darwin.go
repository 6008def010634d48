package release

import "syscall"

func macOSVersion() string {
	product, _ := syscall.Sysctl("kern.osproductversion") // Unknown rules nothing out.
	return product
}
