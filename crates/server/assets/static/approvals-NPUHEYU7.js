import{m as a,n as b,o as c}from"./chunk-E7NWLGIY.js";import"./chunk-VHQACWU6.js";import"./chunk-FB2XIGUT.js";export{a as ARMING_MS,c as Approvals,b as approvalText};
