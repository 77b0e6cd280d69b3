import{m as a,n as b,o as c}from"./chunk-73MGE3VH.js";import"./chunk-VHQACWU6.js";import"./chunk-BSWKNTAK.js";export{a as ARMING_MS,c as Approvals,b as approvalText};
